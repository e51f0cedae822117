/* Acts on ring records: follows births, deaths and names, and passes samples and mappings on. */
#pragma once

#include "collect/watch.h"

/* Reads every ring. */
void intake_drain(struct watch *watch);
