// what: Every standard container and smart pointer is one step. Each item has a payload of a size of its own.
// owns: shop.vector[].payload=10100, shop.deque[].payload=1020000, shop.list[].payload=10300
// owns: shop.forward[].payload=10400, shop.map[].payload=10500, shop.map[key]=1000..1200
// owns: shop.hashed[].payload=10600, shop.set[].payload=10700, shop.array[].payload=2160
// owns: shop.unique.payload=1090, shop.many[].payload=3300, shop.counted.payload=1110
// owns: shop.adopted.payload=1120, shop.maybe.payload=1130, shop.pair.second.payload=1140
// owns: shop.nested[][].payload=4600, shop.inherited.payload=1160, shop.derived.extra.payload=1170
// owns: shop.shapes[].extra.payload=2360, shop.queue[].payload=3570, shop.either.payload=1200
// types: shop.counted=Item, shop.derived=Derived, shop.vector=std::vector<Item>
#include <array>
#include <cstdlib>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>
struct Item {
    long id = 0;
    std::unique_ptr<char[]> payload;
    Item() = default;
    explicit Item(size_t size, long id = 0) : id(id), payload(new char[size]()) {}
    bool operator<(const Item &other) const { return id < other.id; }
};
struct Base { virtual ~Base() = default; long id = 0; };
struct Derived : Base { Item extra; explicit Derived(size_t size) : extra(size) {} };
struct Stock { Item inherited{1160}; };
struct Shop : Stock {
    std::vector<Item> vector;
    std::deque<Item> deque;
    std::list<Item> list;
    std::forward_list<Item> forward;
    std::map<std::string, Item> map;
    std::unordered_map<int, Item> hashed;
    std::set<Item> set;
    std::array<Item, 2> array{Item(1080), Item(1080)};
    std::unique_ptr<Item> unique = std::make_unique<Item>(1090);
    std::unique_ptr<Item[]> many{new Item[3]{Item(1100), Item(1100), Item(1100)}};
    std::shared_ptr<Item> counted = std::make_shared<Item>(1110), adopted{new Item(1120)};
    std::optional<Item> maybe{Item(1130)};
    std::pair<int, Item> pair{1, Item(1140)};
    std::vector<std::vector<Item>> nested = std::vector<std::vector<Item>>(2);
    std::shared_ptr<Base> derived = std::make_shared<Derived>(1170);
    std::vector<std::unique_ptr<Base>> shapes;
    std::queue<Item> queue;
    std::variant<long, Item> either{Item(1200)};
};
Shop *shop;
int main() {
    shop = new Shop;
    for (int i = 0; i < 10; i++) {
        shop->vector.emplace_back(1010);
        shop->list.emplace_back(1030);
        shop->forward.emplace_front(1040);
        shop->map.emplace(std::string(100, 'a' + i), Item(1050));
        shop->hashed.emplace(i, Item(1060));
        shop->set.emplace(1070, i);
    }
    for (int i = 0; i < 2000; i++)
        shop->deque.emplace_back(1020);
    for (int i = 0; i < 1000; i++)
        shop->deque.pop_front();
    for (int i = 0; i < 4; i++)
        shop->nested[i % 2].emplace_back(1150);
    for (int i = 0; i < 2; i++)
        shop->shapes.push_back(std::make_unique<Derived>(1180));
    for (int i = 0; i < 3; i++)
        shop->queue.emplace(1190);
}
