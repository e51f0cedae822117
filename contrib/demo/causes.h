/* The demo's faults that a profile of the CPU does not show. Each function does one round. */
#ifndef DEMO_CAUSES_H
#define DEMO_CAUSES_H

/* A pipeline: the reader does most of the work, but waits for the enricher, which sleeps in
 * geo_lookup(). */
void read_record(void);
void enrich_record(void);

/* System calls: load_config() opens, reads and closes a file for every request. */
void handle_request(void);

/* Spawning: runs `true` for every file. */
void convert_file(void);

/* A stall: await_reply() takes 1 ms, and 200 ms once in 1000 calls. */
void call_backend(void);

/* Growth: cache_session() keeps 20 MB a second, up to 500 MB. */
void serve_session(void);

#endif
