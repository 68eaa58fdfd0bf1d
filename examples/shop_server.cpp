// A shop's server that grows without leaking. See docs/walkthroughs/growing-server.md.
// It answers one request on each line, such as "view visitor7 /items/42", on the Unix socket shop.socket.
#include <cstdio>
#include <map>
#include <sstream>
#include <string>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <vector>

struct Session {
    bool is_active = false;
    std::vector<std::string> history;
};

struct Shop {
    std::map<std::string, Session> sessions;
    std::map<std::string, std::string> pages;
} shop;

static void view(const std::string &user, const std::string &path)
{
    shop.pages.try_emplace(path, 4000, ' ');
    shop.sessions[user].history.push_back(path);
}

// False when the server is told to stop.
static bool handle(const char *request)
{
    std::string verb, user, path;
    std::istringstream(request) >> verb >> user >> path;
    if (verb == "login")
        shop.sessions[user].is_active = true;
    else if (verb == "view")
        view(user, path);
    else if (verb == "logout")
        shop.sessions[user].is_active = false;
    return verb != "stop";
}

int main()
{
    sockaddr_un address = { AF_UNIX, "shop.socket" };
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    unlink(address.sun_path);
    if (bind(listener, (sockaddr *)&address, sizeof address) != 0 || listen(listener, 8) != 0) {
        perror(address.sun_path);
        return 1;
    }
    for (bool goes_on = true; goes_on;) {
        FILE *client = fdopen(accept(listener, nullptr, nullptr), "r");
        if (!client)
            return 1;
        char request[200];
        while (goes_on && fgets(request, sizeof request, client))
            goes_on = handle(request);
        fclose(client);
    }
}
