memloupe_layer(pagetable USES base)
