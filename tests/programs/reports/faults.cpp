// Things worth mending, of very different sizes. With "grow", a small child also piles up memory for over a second.
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

struct Node {
    Node *next;
    char payload[992];
};

struct List {
    Node *first;
};

template <int Tag> struct Tagged {
    char bytes[Tag];
};

template <int Tag> using Table = std::map<std::string, std::pair<std::vector<std::string>, Tagged<Tag>>>;

Table<1> one_table;
Table<2> another_table;
void *volatile sink;
void *kept[200];
void *blocks[20000];

// 8 bytes that hold 4.8 MiB.
static void lose_list()
{
    List *list = new List{};
    for (int i = 0; i < 5000; i++)
        list->first = new Node{ list->first, {} };
}

static void lose_small_blocks()
{
    sink = malloc(101);
    sink = malloc(102);
    sink = malloc(103);
    sink = malloc(104);
    sink = malloc(160000); // Exactly 156.25 KiB.
    sink = nullptr;
}

static void parse_value(int depth);

static void parse_array(int depth)
{
    parse_value(depth - 1);
}

static void parse_value(int depth)
{
    if (depth)
        parse_array(depth);
    else
        (new std::vector<std::string>)->emplace_back(777, 'x');
}

// The allocator keeps 20 MB, since a later block stays.
static void leave_free_pages()
{
    for (void *&block : blocks)
        block = memset(malloc(1000), 1, 1000);
    kept[0] = malloc(2000);
    for (void *&block : blocks) {
        free(block);
        block = nullptr;
    }
}

static void pile_up()
{
    for (int i = 1; i < 130; i++) {
        kept[i] = malloc(10000);
        usleep(10000);
    }
}

int main(int count, char **)
{
    if (count > 1 && !fork()) {
        pile_up();
        return 0;
    }
    one_table["one"];
    another_table["another"];
    lose_list();
    lose_small_blocks();
    parse_value(60);
    leave_free_pages();
    wait(nullptr);
}
