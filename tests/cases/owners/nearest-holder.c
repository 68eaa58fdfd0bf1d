// what: What every client points to stays with the variable that it was made for, though neither holds it alone.
// owns: database (shared)=99800, database (shared).keys[]=99000, clients[].last_key (shared)=1000
// owns: clients=48, clients[]=48
// nothing: database
#include <stdlib.h>
struct database { char *keys[100]; };
struct client { struct database *database; char *last_key; };
struct database *database;
struct client *clients[3];
int main(void) {
    database = malloc(sizeof *database);
    for (int i = 0; i < 100; i++)
        database->keys[i] = calloc(1, 1000);
    for (int i = 0; i < 3; i++) {
        clients[i] = malloc(sizeof *clients[i]);
        *clients[i] = (struct client){database, database->keys[7]};
    }
}
