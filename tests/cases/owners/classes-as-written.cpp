// what: A member whose type is only declared, a virtual base and an array from new[] keep their names. A
// what: view, and the references of a loop that is under way, hold nothing.
// owns: service.jobs[].data=20000, service.derived.inherited=3000, service.blobs[].data=10000
// owns: service.text=4001..4016, service.sessions[].data=5000
// nothing: service.view
#include <cstdlib>
#include <deque>
#include <fstream>
#include <map>
#include <string>
#include <string_view>
struct Blob { char *data = (char *)calloc(1, 1000); ~Blob() { free(data); } };
struct Base { long id = 0; char *inherited = (char *)calloc(1, 3000); };
struct Left : virtual Base { long left = 0; };
struct Right : virtual Base { long right = 0; };
struct Derived : Left, Right {};
struct Service {
    std::ofstream log;
    std::deque<Blob> jobs = std::deque<Blob>(20);
    Derived derived;
    Blob *blobs = new Blob[10];
    std::string text = std::string(4000, 'x');
    std::string_view view = text;
    std::map<int, Blob> sessions;
} *service;
int main() {
    service = new Service;
    for (int i = 0; i < 5; i++)
        service->sessions[i];
    for (auto &entry : service->sessions)
        if (entry.first == 2)
            exit(0);
}
