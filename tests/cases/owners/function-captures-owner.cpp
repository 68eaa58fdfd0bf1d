// what: A callback captures the object that holds it. One that captures a weak_ptr holds nothing.
// ring: Button.on_click
// owns: window.skin=40000
#include <cstdlib>
#include <functional>
#include <memory>
struct Button { long clicks = 0; std::function<void()> on_click; char *skin = nullptr; };
std::shared_ptr<Button> &window = *new std::shared_ptr<Button>;
__attribute__((noinline)) static void open_dialog() {
    auto button = std::make_shared<Button>();
    button->on_click = [button] { button->clicks++; };
}
std::function<void()> *timer;
int main() {
    for (int i = 0; i < 50; i++)
        open_dialog();
    window = std::make_shared<Button>();
    window->skin = (char *)calloc(1, 40000);
#ifdef __GLIBCXX__
    timer = new std::function<void()>([weak = std::weak_ptr<Button>(window)] { weak.lock(); });
#endif
}
