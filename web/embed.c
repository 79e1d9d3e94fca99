// The bundles as C strings. ccache looks for the assembler's directive, and does not cache this.
__asm__(
    ".pushsection .rodata\n"
    ".globl footfall_page_script, footfall_page_style\n"
    ".hidden footfall_page_script, footfall_page_style\n"
    "footfall_page_script: .incbin \"" BUNDLES
    "/page.js\"\n"
    ".byte 0\n"
    "footfall_page_style: .incbin \"" BUNDLES
    "/page.css\"\n"
    ".byte 0\n"
    ".popsection");
