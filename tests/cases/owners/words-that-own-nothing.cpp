// what: An integer, a weak_ptr, an iterator and the spare room of a vector point to blocks that they do not hold.
// owns: owner.plain=50000, owner.counted.text=60000, owner.recent[]=70000, owner.moved=80000
// owns: (not owned) watcher.cookie=90000
// nothing: watcher.address, watcher.weak, watcher.position, watcher.cookie, watcher.emptied[]
#include <cstdint>
#include <cstdlib>
#include <list>
#include <memory>
#include <vector>
struct Document { char *text = (char *)calloc(1, 60000); };
struct Owner {
    char *plain = (char *)calloc(1, 50000), *moved = (char *)calloc(1, 80000);
    std::shared_ptr<Document> counted = std::make_shared<Document>();
    std::list<char *> recent{(char *)calloc(1, 70000)};
} *owner;
struct Watcher {
    uintptr_t address, cookie;
    std::weak_ptr<Document> weak;
    std::list<char *>::iterator position;
    std::vector<char *> emptied;
} *watcher;
int main() {
    owner = new Owner;
    watcher = new Watcher{(uintptr_t)owner->plain, (uintptr_t)calloc(1, 90000), owner->counted, owner->recent.begin(), {}};
    watcher->emptied.assign(4, owner->moved);
    watcher->emptied.clear();
}
