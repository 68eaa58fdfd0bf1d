"""A small order system: records are made, written as JSON, read back, indexed and summed."""
import collections
import dataclasses
import json


@dataclasses.dataclass
class Order:
    number: int
    customer: str
    items: list


def make_orders(first):
    return [Order(number, f"customer-{number % 997}", [(f"item-{number * k % 89}", k * 1.5) for k in range(4)])
            for number in range(first, first + 20000)]


def round_trip(orders):
    text = "\n".join(json.dumps(vars(order)) for order in orders)
    return [Order(**json.loads(line)) for line in text.splitlines()]


def summarise(orders):
    by_customer = collections.defaultdict(list)
    for order in orders:
        by_customer[order.customer.upper()].extend(order.items)
    return sorted((sum(price for _, price in items), name) for name, items in by_customer.items())[-1]


def main():
    for batch in range(4):
        print(summarise(round_trip(make_orders(batch * 20000))))


main()
