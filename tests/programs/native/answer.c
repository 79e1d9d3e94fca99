// A library that is built twice, with different answers in code of one size.
#ifndef ANSWER
#define ANSWER 1
#endif

int answer(void) { return ANSWER; }
