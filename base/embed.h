/* Builds a file into the program as a string. scripts/compile.mk must list the file, since the
 * compiler does not see it. */
#ifndef DROVER_BASE_EMBED_H
#define DROVER_BASE_EMBED_H

#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n.global " #name "\n.hidden " #name "\n" #name ":\n"             \
            ".incbin \"" path "\"\n.byte 0\n.popsection\n");                                       \
    extern const char(name)[]

#endif
