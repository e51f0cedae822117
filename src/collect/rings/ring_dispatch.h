/* Acts on ring records: follows births, deaths and names, and passes samples and mappings on. */
#pragma once

#include "collect/tasks/target_state.h"

/* Reads every ring. */
void intake_drain(struct watch *watch);
