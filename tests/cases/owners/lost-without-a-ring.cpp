// what: The links inside a container, and a weak_ptr to a parent, close no cycle.
// ring: none
#include <list>
#include <map>
#include <memory>
struct Parent;
struct Child { std::weak_ptr<Parent> parent; };
struct Parent { std::list<std::shared_ptr<Child>> children; std::map<int, int> index{{1, 1}, {2, 2}, {3, 3}}; };
static void *volatile sink;
__attribute__((noinline)) static void lose() {
    auto &parent = *new std::shared_ptr<Parent>(std::make_shared<Parent>());
    parent->children.push_back(std::make_shared<Child>(Child{parent}));
    sink = &parent;
    sink = nullptr;
}
int main() {
    for (int i = 0; i < 20; i++)
        lose();
}
