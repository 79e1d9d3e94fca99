// A python3 that runs python/footfall/_drivers/worker.py. It is isolated: it imports only the
// standard library and that package, whatever the current folder and PYTHONPATH hold.
#pragma once

#include <sys/types.h>

#include <string>

#include "base/descriptor.h"
#include "base/error.h"

namespace footfall {

class NoPython : public Error {
 public:
  explicit NoPython(const std::string& why) : Error("cannot read Python drivers: " + why) {}
};

class PythonProcess {
 public:
  // Throws NoPython.
  PythonProcess();
  PythonProcess(const PythonProcess&) = delete;
  PythonProcess& operator=(const PythonProcess&) = delete;
  ~PythonProcess() { stop(); }

  // Sends one line and returns the line that answers it, which is empty if the process has died.
  std::string ask(std::string request);

 private:
  std::string read_line();
  void stop();

  Descriptor socket_;  // the other end is the process's standard input and output
  pid_t pid_ = 0;
};

}  // namespace footfall
