#include "symbols/dwarf/dwarf_name.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/text/text.h"
#include "symbols/elf/demangle.h"

enum {
    MAX_SCOPES = 32,
    MAX_REFERENCES = 8,
    MAX_LOCAL_DEPTH = 4, /* functions within types within functions */
};

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* A C function's linkage name is an internal alias, such as glibc's "__GI_memchr". */
static const char *mangled_name(Dwarf_Die *die)
{
    const char *linkage = text_of(die, DW_AT_linkage_name);
    if (!linkage)
        linkage = text_of(die, DW_AT_MIPS_linkage_name);
    return linkage && linkage[0] == '_' && linkage[1] != '_' ? linkage : NULL;
}

/* Only the declaration lies within its scopes. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute link;
    for (int i = 0; i < MAX_REFERENCES; i++) {
        Dwarf_Die next;
        if (!(dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
              dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &next))
            break;
        die = next;
    }
    return die;
}

/* Moves to the child that is, or contains, the entry at `offset`. */
static bool descend_towards(Dwarf_Die *scope, Dwarf_Off offset)
{
    Dwarf_Die child;
    if (dwarf_child(scope, &child) != 0)
        return false;
    do
        *scope = child;
    while (dwarf_siblingof(&child, &child) == 0 && dwarf_dieoffset(&child) <= offset);
    return true;
}

static void add_function(struct buffer *out, Dwarf_Die *function, int depth);

static void add_scope(struct buffer *out, Dwarf_Die *scope, const char *member, int depth)
{
    const int tag = dwarf_tag(scope);
    const char *name = text_of(scope, DW_AT_name);
    if (tag == DW_TAG_subprogram && depth < MAX_LOCAL_DEPTH) {
        buffer_truncate(out, 0); /* it brings its own scopes */
        add_function(out, scope, depth + 1);
    } else if (tag == DW_TAG_namespace) {
        buffer_add_text(out, name ? name : "(anonymous namespace)");
    } else if (tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
               tag == DW_TAG_union_type) {
        const bool is_call = text_starts_with(member, "operator()");
        buffer_add_text(out, name ? name : is_call ? "{lambda}" : "{unnamed type}");
    } else {
        return;
    }
    buffer_add_text(out, "::");
}

static void add_function(struct buffer *out, Dwarf_Die *function, int depth)
{
    const char *mangled = mangled_name(function);
    const char *name = text_of(function, DW_AT_name);
    if (mangled) {
        char *plain = demangle(mangled);
        buffer_add_text(out, plain);
        free(plain);
    } else if (name) {
        Dwarf_Die declaration = declaration_of(*function);
        const Dwarf_Off offset = dwarf_dieoffset(&declaration);
        Dwarf_Die scope;
        bool inside = dwarf_diecu(&declaration, &scope, NULL, NULL) != NULL;
        for (int i = 0; inside && i < MAX_SCOPES; i++) {
            inside = descend_towards(&scope, offset) && dwarf_dieoffset(&scope) < offset;
            if (inside)
                add_scope(out, &scope, name, depth);
        }
        buffer_add_text(out, name);
    }
}

char *dwarf_name_of(Dwarf_Die *function)
{
    const char *mangled = mangled_name(function);
    if (mangled)
        return xstrdup(mangled);
    struct buffer name = {0};
    add_function(&name, function, 0);
    if (!name.size)
        buffer_free(&name);
    return name.bytes;
}

Dwarf_Die dwarf_placed_entry(Dwarf_Die *function)
{
    Dwarf_Die declaration = declaration_of(*function);
    const Dwarf_Off offset = dwarf_dieoffset(&declaration);
    Dwarf_Die scope;
    Dwarf_Die parent = *function;
    if (dwarf_hasattr_integrate(function, DW_AT_decl_line) ||
        !dwarf_diecu(&declaration, &scope, NULL, NULL))
        return *function;
    for (int i = 0;
         i < MAX_SCOPES && descend_towards(&scope, offset) && dwarf_dieoffset(&scope) < offset; i++)
        parent = scope;
    const int tag = dwarf_tag(&parent);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type ? parent : *function;
}
