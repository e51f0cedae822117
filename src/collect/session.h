/* One measurement, from attaching to the end. A collector thread reads the kernel, and an analyser
 * thread names what it read and hands the stream to the sink. */
#pragma once

#include "base/measure/listing.h"
#include "collect/session_config.h"

struct session;

/* Attaches, and raises the soft descriptor limit: fork a command first. The session's threads
 * take no signals. Nothing reaches the sink before session_start. */
struct session *session_open(const struct session_config *config, struct error *err);
/* Starts the clock. Let a launched command exec right after this. */
void session_start(struct session *session);

/* Returns once the request is in force. Any thread may call it, but not the sink. */
bool session_request(struct session *session, enum request_kind request, const char *text,
                     uint64_t number, struct error *err);

/* Readable once the session has taken its last tick by itself: the count or the duration is
 * reached, or every attached process is gone. A launched command's end is the caller's to see. */
int session_done_fd(const struct session *session);

/* Takes the last tick, unless that is done, and sends END. It does not wait for the sink.
 * `exit_code` is that of a launched command that ended by itself, else -1; see struct end_record.
 */
void session_finish(struct session *session, int exit_code, uint64_t peak_resident_bytes);

/* See symbolizer_annotate. It works until the session is destroyed. */
struct listing *session_annotate(struct session *session, uint32_t function);

/* Waits until the sink has taken everything. */
void session_destroy(struct session *session);
