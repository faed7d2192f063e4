// The kernel tells only the stack pointer and the address of a thread that is asleep. A function
// whose rule goes by the frame pointer can still be unwound then, if its frame has a fixed size.
#pragma once

#include "binary/eh_frame.h"

/**
 * How far the function has moved the stack pointer since it was entered, at that instruction.
 * Negative if that is not the same on every way there, as with alloca, or no way there is found.
 */
int32_t frame_size_at(const struct elf_image *image, const struct eh_frame_function *function,
                      uint64_t elf_addr);
