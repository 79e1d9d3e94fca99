FILES = src/a.c  lib/b.tar.gz c .hidden d.e/f
comma := ,
space := $(subst ,, )
SUBST = $(subst $(space),$(comma),a b c) $(subst ,x,y)
PATSUBST = $(patsubst %.c,obj/%.o,$(FILES)) $(patsubst c,%,c d) $(patsubst \%%,[%],%a b)
REFERENCE = $(FILES:.c=.o) ${FILES:src/%=%}
STRIP = [$(strip   a   b  )]
FIND = $(findstring b.t,$(FILES))$(findstring z,$(FILES))
FILTER = $(filter %.c c,$(FILES)) / $(filter-out %.c c,$(FILES))
SORT = $(sort b a c a)
WORDS = $(word 2,$(FILES)) $(word 9,a) $(wordlist 2,3,$(FILES)) $(words $(FILES)) $(words )
ENDS = $(firstword $(FILES)) $(lastword $(FILES) )
PARTS = $(dir $(FILES)) / $(notdir $(FILES)) / $(suffix $(FILES)) / $(basename a.c b/c.d.e f)
AFFIXES = $(addprefix -I,a b) $(addsuffix .o,a,b c) $(join a b c,1 2)
WILD = $(wildcard c*.mk functions.m? missing [r]ules.mk ../*/rules.mk)
PATHS = $(abspath a/../b//c/. /..) $(realpath rules.mk missing) $(CURDIR) $(MAKEFILE_LIST)
LOGIC = $(if $(FILES),a,b)$(if ,a,b,c)$(if ,a) $(or ,,x,$(error no)) $(and a,b)$(and ,$(error no))
EACH = $(foreach f,a b,$(foreach g,1 2,$f$g)) [$(foreach f,a b,)]
reverse = $(if $1,$(call reverse,$(wordlist 2,99,$1)) $(firstword $1))
inner = $0($1,$2)
outer = $(call inner,$2)
CALLS = $(call reverse,a b c) $(call outer,x,y) $(call subst,a,b,aa) $(call missing,a)
ABOUT = $(value SORT) $(origin SORT) $(origin CC) $(origin nil) $(flavor comma) $(flavor SORT)

define program
$1_OBJECTS := $1.o common.o
$1: $$($1_OBJECTS)
	link -o $$@ $$^
endef
$(foreach name,one two,$(eval $(call program,$(name))))
one.o two.o common.o:
