#include <footfall/footfall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sweep.h"

int main(void) {
  sweep(1);
  footfall_recording_start();
  sweep(20);
  footfall_recording_stop();
  sweep(300);
  footfall_recording_start();
  if (fork() == 0) {
    sweep(4000);
    _exit(0);
  }
  footfall_recording_stop();
  wait(NULL);
  return 0;
}
