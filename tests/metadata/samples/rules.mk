NAME = app
OBJECTS = main.o util.o
MORE = extra | stamp
.PHONY: all clean
.PHONY: check all

all: $(NAME) ./docs # a comment
$(NAME): late.h
$(NAME): $(OBJECTS) | build
	@echo linking: $@ A=b # for the shell
	cc -o $@ \
	    $^

# Neither a blank line nor a comment ends a recipe.
	-strip $@
$(NAME): later.h main.o
$(OBJECTS): %.o: src/%.c common.h | %.dir
	cc -c $<
left right: base ; touch $@ # kept
parser.c parser.h &: parser.y
	yacc $<
clean:: ; rm a
clean:: base
	rm b
%.o: %.c
	cc -c $<
%.o: %.cpp
	c++ -c $<
%.tab.c %.tab.h: %.y
	bison $<
check: $(MORE) \
       c*.mk
with\ space with\:colon: base
RULE = computed: base
$(RULE)
	echo computed
$(NAME) check: CFLAGS += -O2
check: private export MODE := a;b
%.o: WARN = -Wall
include included.mk
-include missing.mk
vpath %.c src

.RECIPEPREFIX = >
docs:
>echo one \
>  two
