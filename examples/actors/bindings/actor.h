/* What the C and Zig examples need of the world `actor`. An SDK or wit-bindgen gives the same. */
#ifndef ACTOR_H
#define ACTOR_H

#include <stddef.h>
#include <stdint.h>

typedef struct actor_bytes {
    const char *ptr;
    size_t len;
} actor_bytes;

/* A POST to this actor. It lives until actor_answer returns. */
typedef struct actor_request {
    actor_bytes name; /* Of the actor itself. */
    actor_bytes path;
    actor_bytes body;
} actor_request;

/* The actor defines this. It gives the status, and points `text` at a body that outlives it. */
uint16_t actor_answer(const actor_request *request, const char **text);

#endif
