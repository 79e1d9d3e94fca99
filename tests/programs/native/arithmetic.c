// Floating-point state that an emulator easily loses.
#define _GNU_SOURCE
#include <fenv.h>
#include <float.h>
#include <xmmintrin.h>

#include "zoo.h"

static volatile double zero = 0, one = 1, three = 3, tiny = DBL_MIN, huge = DBL_MAX, result;

BEHAVIOUR(rounding_modes) {
  const int modes[] = {FE_DOWNWARD, FE_UPWARD, FE_TONEAREST, FE_TOWARDZERO};
  volatile double thirds[4];
  for (int i = 0; i < 4; i++) {
    CHECK(fesetround(modes[i]) == 0);
    thirds[i] = one / three;
    printf("%a %a %La\n", thirds[i], -one / three, (long double)one / three);
    CHECK(fegetround() == modes[i]);
  }
  CHECK(thirds[0] < thirds[1] && thirds[0] == thirds[3]);
}

static void divide(double top, double bottom, int expected) {
  volatile double held = top;
  feclearexcept(FE_ALL_EXCEPT);
  result = held / bottom;
  const int raised = fetestexcept(FE_ALL_EXCEPT);
  printf("%#x\n", raised);
  CHECK(raised == expected);
}

BEHAVIOUR(exception_flags) {
  divide(one, one, 0);
  divide(one, three, FE_INEXACT);
  divide(one, zero, FE_DIVBYZERO);
  divide(zero, zero, FE_INVALID);
  divide(huge, tiny, FE_OVERFLOW | FE_INEXACT);
  divide(tiny, huge, FE_UNDERFLOW | FE_INEXACT);
}

BEHAVIOUR(flush_to_zero) {
  result = tiny / three;
  CHECK(result != 0);
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  result = tiny / three;
  CHECK(result == 0);
}

BEHAVIOUR(long_double) {
  int bits = 0;
  for (volatile long double step = 1; 1 + step != 1; step /= 2) bits++;
  printf("%d %.21Lg\n", bits, strtold("0.1", NULL) * three);
  CHECK(bits == 64);
}

HANDLER(divide_to_nearest) {
  CHECK(fegetround() == FE_TONEAREST);
  result = one / zero;
}

BEHAVIOUR(state_across_a_handler) {
  handle(SIGUSR1, divide_to_nearest, 0);
  fesetround(FE_UPWARD);
  const unsigned before = _mm_getcsr();
  raise(SIGUSR1);
  CHECK(_mm_getcsr() == before && fegetround() == FE_UPWARD);
}
