#include "symbols/annotate/instruction_decoder.h"

struct instruction_decoder *capstone_decoder_open(uint16_t machine)
{
    (void)machine;
    return NULL;
}
