/* A small phone book with two leaks for memloupe to find: `./dev run`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct contact {
    struct contact *next;
    char *name;
    int number;
};

static struct contact *contacts;

static void add_contact(const char *name, int number)
{
    struct contact *contact = malloc(sizeof *contact);
    if (!contact)
        exit(EXIT_FAILURE);
    contact->name = strdup(name);
    contact->number = number;
    contact->next = contacts;
    contacts = contact;
}

/* The first leak: the contact is freed, but its name is not. */
static void remove_newest_contact(void)
{
    struct contact *contact = contacts;
    contacts = contact->next;
    free(contact);
}

/* The second: the contact is only unlinked, so its name is lost with it. */
static void hide_newest_contact(void)
{
    contacts = contacts->next;
}

int main(void)
{
    for (int i = 0; i < 1000; i++) {
        char name[32];
        snprintf(name, sizeof name, "Contact number %d", i);
        add_contact(name, 5550000 + i);
        if (i % 10 == 1)
            remove_newest_contact();
        if (i % 100 == 2)
            hide_newest_contact();
    }
    /* The other contacts are never freed either, but they are still reachable, which is no leak. */
    printf("%s has the number %d\n", contacts->name, contacts->number);
    return 0;
}
