<?xml version="1.0" encoding="utf-8"?>
<TS version="2.1" language="de">
<context><name>Shop</name><message><source>Order</source><translation>Bestellung</translation></message></context>
</TS>
