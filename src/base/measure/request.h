/* The changes that a front end can ask of a running measurement. Each takes a text or a number. */
#pragma once

enum request_kind {
    REQUEST_ADD_EVENTS,    /* text */
    REQUEST_REMOVE_EVENT,  /* text */
    REQUEST_METRIC_SETS,   /* text */
    REQUEST_LEADING_EVENT, /* text */
    REQUEST_TOGGLE_COLUMN, /* text */
    REQUEST_CALL_GRAPH,    /* number: an enum call_graph */
    REQUEST_OFF_CPU,       /* number: on or off */
    REQUEST_DATA,          /* number: on or off */
    REQUEST_DELAY,         /* number: nanoseconds */
    REQUEST_MEASURE,       /* number: 1 starts measuring, 0 pauses */
    REQUEST_ZERO,
    REQUEST_NOTICE, /* text: adds the front end's own notice to the stream */
};
