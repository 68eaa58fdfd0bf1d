// Containers, exceptions and every common form of new, with a lost object and a cycle of shared pointers.
#include <iostream>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

struct alignas(128) Aligned {
    char bytes[384];
};

struct Peer {
    std::shared_ptr<Peer> other;
    std::vector<int> numbers = std::vector<int>(33);
};

static void *volatile sink;

__attribute__((noinline)) static void leak()
{
    sink = new std::vector<std::string>(5, std::string(100, 'x'));
    sink = new Aligned();
    sink = new (std::nothrow) char[1234]();
    sink = nullptr;
    auto peer = std::make_shared<Peer>();
    peer->other = peer;
}

__attribute__((noinline)) static size_t count_words()
{
    std::map<std::string, std::vector<int>> index;
    for (int i = 0; i < 3000; i++) {
        try {
            if (i % 100 == 0)
                throw std::runtime_error("a message that needs the heap");
            index["a key too long to be inline " + std::to_string(i % 97)].push_back(i);
        } catch (const std::exception &error) {
            index[error.what()].push_back(i);
        }
    }
    return index.size();
}

// Stale pointers on the stack would make verdicts a matter of luck.
__attribute__((noinline)) static void scrub_stack()
{
    volatile char pad[16384];
    for (size_t i = 0; i < sizeof pad; i++)
        pad[i] = 0;
}

int main()
{
    std::cout << count_words() << '\n';
    leak();
    scrub_stack();
}
