#include "sweep.h"

void entry(void) { sweep(300); }
