// Answers one query for each day of a month: what did that day's orders bring in?
// docs/tutorial.md finds out why that is slow, and mends it.
#include <stdio.h>
#include <stdlib.h>

enum { kOrders = 400000, kDays = 30 };

struct Order {
  long id;
  char customer[40];
  char address[72];
  int day;
  int cents;
};

int main(void) {
  struct Order* orders = calloc(kOrders, sizeof *orders);
  for (int i = 0; i < kOrders; i++) {
    orders[i].id = i;
    orders[i].day = i % kDays;
    orders[i].cents = 500 + i % 9000;
  }
  long best = 0;
  for (int day = 0; day < kDays; day++) {
    long sum = 0;
    for (int i = 0; i < kOrders; i++) {
      if (orders[i].day == day) sum += orders[i].cents;
    }
    if (sum > best) best = sum;
  }
  printf("The best day brought in %ld cents.\n", best);
  free(orders);
  return 0;
}
