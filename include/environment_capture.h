#include "footfall/environment_capture.h" /* under the name that MemSysExplorer gives it */
