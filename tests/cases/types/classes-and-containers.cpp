// Containers inside containers, classes that share a size with their bases, and a program's own allocator.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <forward_list>
#include <map>
#include <memory>
#include <queue>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#define NOINLINE __attribute__((noinline))

void *sink;
NOINLINE void keep(void *block) { sink = block; __asm__ volatile("" ::: "memory"); }

template <class T> struct Counting {
    using value_type = T;
    Counting() = default;
    template <class U> Counting(const Counting<U> &) {}
    T *allocate(size_t count) { return static_cast<T *>(std::malloc(count * sizeof(T))); }
    void deallocate(T *block, size_t) { std::free(block); }
};

struct Animal { virtual ~Animal() = default; virtual int legs() const { return 0; } };
struct Dog : Animal { int legs() const override { return 4; } };
struct Puppy : Dog { int legs() const override { return 3; } };
struct Walker : virtual Animal { int steps = 1; };
struct Swimmer : virtual Animal { int strokes = 2; };
struct Duck : Walker, Swimmer { int legs() const override { return 2; } };
struct Tagged { int tag; };
struct Preset : Tagged { Preset() { tag = 3; } };
struct Owner { Dog dog; long age = 3; };
struct Record { std::string name; int score = 0; };
struct alignas(32) Lane { ~Lane() { keep(this); } float values[8]; };
namespace { struct Hidden { long a, b, c; }; }
namespace outer { struct Tree { struct Node { Node *left = nullptr; int key = 1; }; Node *root; }; }
template <class T, int N> struct Ring { T items[N]; unsigned head = 0; };

struct Buffer {
    NOINLINE explicit Buffer(size_t size)
    {
        data = new unsigned short[size]; /* type: unsigned short[] */
    }
    unsigned short *data;
};

NOINLINE void adopt(Animal *animal) { keep(animal); }
NOINLINE std::unique_ptr<Animal> make_puppy()
{
    return std::unique_ptr<Animal>(new Puppy); /* type: Puppy */
}

NOINLINE void classes(int count)
{
    adopt(new Dog); /* type: Dog */
    adopt(new Duck); /* type: Duck */
    keep(make_puppy().release());
    Tagged *tagged = new Preset; /* type: Preset */
    keep(tagged);
    keep(new Owner); /* type: Owner */
    keep(new Record); /* type: Record */
    Lane *lanes = new Lane[count]; /* type: Lane[] */
    keep(lanes);
    std::string *names = new std::string[count]; /* type: std::string[] */
    keep(names);
    Animal **pen = new Animal *[count]; /* type: Animal *[] */
    keep(pen);
    Hidden *hidden = new Hidden; /* type: Hidden */
    keep(hidden);
    outer::Tree tree;
    tree.root = new outer::Tree::Node; /* type: outer::Tree::Node */
    keep(&tree);
    auto *ring = new Ring<unsigned long, 4>; /* type: Ring<unsigned long, 4> */
    keep(ring);
    auto *list = new std::vector<long>; /* type: std::vector<long> */
    keep(list);
    double *raw = static_cast<double *>(::operator new(count * sizeof(double))); /* type: double[] */
    keep(raw);
    keep(new (std::malloc(sizeof(Record))) Record); /* type: Record */
    std::vector<Buffer> buffers;
    buffers.reserve(2); /* type: std::vector<Buffer> */
    buffers.emplace_back(count);
    keep(&buffers);
}

NOINLINE void containers(int count)
{
    std::map<int, std::vector<short>> index;
    auto &entry = index[count]; /* type: std::map<int, std::vector<short>> */
    entry.push_back(1); /* type: std::vector<short> */
    std::multiset<double, std::greater<double>> ranks;
    ranks.insert(count); /* type: std::multiset<double, std::greater<double>> */
    std::unordered_set<unsigned> seen;
    seen.insert(count); /* type: std::unordered_set<unsigned int> */
    std::forward_list<char> letters;
    letters.push_front('a'); /* type: std::forward_list<char> */
    std::priority_queue<float> heap;
    heap.push(1); /* type: std::vector<float> */
    std::vector<bool> flags(count * 100); /* type: std::vector<bool> */
    std::vector<const Dog *> dogs;
    dogs.push_back(nullptr); /* type: std::vector<const Dog *> */
    std::vector<Duck *> ducks;
    ducks.push_back(nullptr); /* type: std::vector<Duck *> */
    std::vector<std::array<int, 3>> triples(count); /* type: std::vector<std::array<int, 3>> */
    std::vector<int, Counting<int>> counted(count); /* type: std::vector<int, Counting<int>> */
    std::vector<Dog> kennel(count); /* type: std::vector<Dog> */
    std::vector<std::string> words;
    words.reserve(2); /* type: std::vector<std::string> */
    words.emplace_back(count * 40, 'x'); /* type: std::string */
    std::wstring wide(count * 40, L'x'); /* type: std::wstring */
    Dog *dog = new Dog; /* type: Dog */
    std::shared_ptr<Dog> shared(dog); /* type: std::shared_ptr<Dog> */
    std::shared_ptr<Animal> made = std::make_shared<Duck>(); /* type: Duck */
    for (void *each : std::initializer_list<void *>{ &index, &ranks, &seen, &letters, &heap, &flags, &dogs, &ducks,
                                                     &triples, &counted, &kennel, &words, &wide, &shared, &made })
        keep(each);
    std::exit(0);
}

int main(int argc, char **)
{
    classes(argc + 2);
    containers(argc + 2);
}
