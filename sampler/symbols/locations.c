#include "symbols/locations.h"

static function_id intern_function(struct builder *builder, const struct source_function *function,
                                   module_id module, uint8_t flags)
{
    bool has_signature = function->signature && strcmp(function->signature, function->name) != 0;
    struct function_row row = { .module = module, .line = function->line, .flags = flags };
    row.name = builder_string(builder, slice_of(function->name[0] ? function->name : "[inlined]"));
    row.file = builder_string(builder, slice_of(function->file));
    row.signature = has_signature ? builder_string(builder, slice_of(function->signature)) : 0;
    return builder_function(builder, row);
}

function_id description_owner(const struct description *description, struct builder *builder,
                              struct framing framing)
{
    return intern_function(builder, &description->positions.at[0].function, framing.module,
                           framing.owner_flags | (description->named ? 0 : FUNCTION_UNKNOWN));
}

void locations_add_frames(struct locations *locations, const struct description *description,
                          uint64_t elf_addr, struct framing framing)
{
    struct builder *builder = locations->builder;
    for (size_t level = 0; level < description->positions.count; level++) {
        const struct source_position *position = &description->positions.at[level];
        uint8_t flags = framing.inlined_flags | (position->function.name[0] ? 0 : FUNCTION_UNKNOWN);
        struct frame_row frame = {
            .function = level ? intern_function(builder, &position->function, framing.module, flags)
                              : description_owner(description, builder, framing),
            .address = framing.address ?: elf_addr,
            .offset =
                description->extent.start ? (uint32_t)(elf_addr - description->extent.start) : 0,
            .line = position->line,
            .inlined = level > 0,
        };
        frame.file = builder_string(builder, slice_of(position->file));
        vec_push(&locations->frames, builder_frame(builder, frame));
    }
}
