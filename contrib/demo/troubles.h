/* The demo's faults. Each function does a millisecond or so of badly written work. */
#ifndef DEMO_TROUBLES_H
#define DEMO_TROUBLES_H

#include <stdbool.h>

/* Call once, before any other. Sets errno on failure. */
bool troubles_prepare(void);

/* A hot function: checksum() is called by parse_request() and parse_reply(), 3:1. */
void parse_traffic(void);

/* Cache misses: follows links that are scattered over 64 MiB. */
void chase_pointers(void);

/* Branch misses: decides on random bits. */
void classify_packets(void);

/* Page faults: refills the global frame_buffer, whose pages it keeps giving back. */
void render_frame(void);

/* Time in the kernel: one write() for each record. */
void append_log(void);

/* A convoy: sleeps while it holds a mutex, for which the other callers wait in take_lock(). */
void update_account(void);

#endif
