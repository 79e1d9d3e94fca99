// The naive product of two 400 x 400 matrices.
#include <stdio.h>

enum { kSize = 400 };
static double a[kSize][kSize];
static double b[kSize][kSize];
static double c[kSize][kSize];

int main(void) {
  for (int i = 0; i < kSize; i++) {
    for (int j = 0; j < kSize; j++) {
      a[i][j] = i + j;
      b[i][j] = i - j;
    }
  }
  for (int i = 0; i < kSize; i++) {
    for (int j = 0; j < kSize; j++) {
      double sum = 0;
      for (int k = 0; k < kSize; k++) sum += a[i][k] * b[k][j];
      c[i][j] = sum;
    }
  }
  double trace = 0;
  for (int i = 0; i < kSize; i++) trace += c[i][i];
  printf("%.0f\n", trace);
  return 0;
}
