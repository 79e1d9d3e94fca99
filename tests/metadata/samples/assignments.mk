# Each way to give a variable a value. A comment \
  can go on: NOT_SET = 1
LATE = $(EARLY) and $(LAST)
EARLY := early
POSIX ::= $(EARLY)-posix
MAYBE ?= first
MAYBE ?= second
GROWS = $(EARLY)
GROWS += $(LAST)
FIXED := $(EARLY)
FIXED += [$(LAST)]
FIXED +=
FRESH += new
LAST = last
EMPTY =
EMPTY += now
TRAILING = blanks   # are part of the value
HASH = a\#b c\\# comment
IN_CALL = $(subst #,-,a#b)
DOLLAR = $$HOME $${x}
LONG = one \
       two\
	three \
\
  four
BACKSLASHES = a\\
AFTER = b
  INDENTED = c
TIGHT=d=e:f;g
$(EARLY)_NAME = computed
X = single
SHORT = $X${X}$(X)
NESTED = $($(EARLY)_NAME)
override KEPT = kept
KEPT = lost
KEPT += lost
override KEPT += too
export SHOWN := exported
private export BOTH = both
export EARLY LAST
unexport LAST
GONE = here
undefine GONE
export = a name
ifdef = another
CC ?= gcc
CXX += -m64

define SCRIPT
first $(EARLY) # no comment
	second \
	  half

endef
define SCRIPT +=
third
endef
override define OUTER :=
define INNER
$(EARLY)
endef
endef # comment
define NOTHING
endef
