MODE = fast
BLANK =
INDIRECT = $(BLANK)
ifeq ($(MODE),fast)
  A = yes
  ifneq "$(MODE)" 'fast'
    B = wrong
  else
    B = yes
  endif
else
  A = wrong
  ifeq ($(error never expanded),)
  else
    B = wrong
  endif
skipped:
	if true; then echo; fi
define SKIPPED
endif
endef
endif
ifdef BLANK
  C = wrong
else ifdef NEVER_SET
  C = wrong
else ifdef INDIRECT # its text is not empty
  C = yes
else
  C = wrong
endif
ifeq (a , a)
  D = yes
endif
ifeq ( a,a)
  E = wrong
endif
ifeq ($(filter a,a b),$(subst (x),a,(x)))
  F = yes
endif
ifndef NEVER_SET
	G = after a tab
endif

all: first
	@echo always
ifeq ($(MODE),slow)
	@echo never
else
	@echo fast
endif

	@echo still
first:
