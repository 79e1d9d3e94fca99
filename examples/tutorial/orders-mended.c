// orders.c with the change that docs/tutorial.md arrives at: the two fields that the queries read
// are in an array of their own.
#include <stdio.h>
#include <stdlib.h>

enum { kOrders = 400000, kDays = 30 };

struct Order {
  long id;
  char customer[40];
  char address[72];
};

struct Sale {
  int day;
  int cents;
};

int main(void) {
  struct Order* orders = calloc(kOrders, sizeof *orders);
  struct Sale* sales = calloc(kOrders, sizeof *sales);
  for (int i = 0; i < kOrders; i++) {
    orders[i].id = i;
    sales[i].day = i % kDays;
    sales[i].cents = 500 + i % 9000;
  }
  long best = 0;
  for (int day = 0; day < kDays; day++) {
    long sum = 0;
    for (int i = 0; i < kOrders; i++) {
      if (sales[i].day == day) sum += sales[i].cents;
    }
    if (sum > best) best = sum;
  }
  printf("The best day brought in %ld cents.\n", best);
  free(sales);
  free(orders);
  return 0;
}
