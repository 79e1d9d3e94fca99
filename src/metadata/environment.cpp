#include "metadata/environment.h"

#include <algorithm>

#include "base/text.h"
#include "metadata/credentials.h"
#include "metadata/names.h"

namespace footfall {

namespace {

// In these lists, a name that ends in * stands for every name that starts with it.
constexpr std::string_view kChangeHowProgramsRun =
    "OMP_* GOMP_* KMP_* MALLOC_* LD_* GLIBC_TUNABLES OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_SIZE "
    "OMPI_COMM_WORLD_LOCAL_RANK PMI_RANK PMI_SIZE PMIX_NAMESPACE PMIX_RANK SLURM_JOB_ID "
    "SLURM_PROCID SLURM_LOCALID SLURM_NTASKS SLURM_STEP_ID SLURM_STEP_NUM_TASKS";

// Some prefixes are too wide to be here. SLURM_, OMPI_ and PMIX_ take in a job's keys and its
// command line, LD_ and NVIDIA_ are also those of web services, and ssh users pass anything in LC_.
constexpr std::string_view kHarmlessVariables =
    // The session and the locale
    "HOME USER LOGNAME HOSTNAME SHELL SHLVL PWD OLDPWD TERM COLORTERM NO_COLOR COLUMNS LINES TZ "
    "LANG LANGUAGE LC_ALL LC_ADDRESS LC_COLLATE LC_CTYPE LC_IDENTIFICATION LC_MEASUREMENT "
    "LC_MESSAGES LC_MONETARY LC_NAME LC_NUMERIC LC_PAPER LC_TELEPHONE LC_TIME "
    // Paths and modules
    "PATH MANPATH TMPDIR TMP TEMP CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH "
    "PKG_CONFIG_PATH CMAKE_PREFIX_PATH PYTHONPATH PYTHONHOME VIRTUAL_ENV CONDA_PREFIX "
    "CONDA_DEFAULT_ENV CLASSPATH JAVA_HOME GOPATH GOROOT CARGO_HOME MODULEPATH LOADEDMODULES "
    "SPACK_ROOT XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_DATA_DIRS XDG_RUNTIME_DIR "
    // Compilers
    "CC CXX CPP FC F77 F90 AR AS LD NVCC HIPCC MPICC MPICXX MPIFC CFLAGS CXXFLAGS CPPFLAGS FFLAGS "
    "FCFLAGS ASFLAGS LDFLAGS LDLIBS LIBS NVCCFLAGS RUSTFLAGS CMAKE_BUILD_TYPE CMAKE_GENERATOR "
    // The loader, allocators and language runtimes
    "LD_ASSUME_KERNEL* LD_AUDIT* LD_BIND_NO* LD_DEBUG* LD_DYNAMIC_WEAK* LD_HWCAP_MASK* "
    "LD_LIBRARY_PATH* LD_ORIGIN_PATH* LD_PREFER_MAP_32BIT_EXEC* LD_PRELOAD* LD_PROFILE* "
    "LD_RUN_PATH* LD_SHOW_AUXV* LD_USE_LOAD_BIAS* GLIBC_TUNABLES MALLOC_* MIMALLOC_* TCMALLOC_* "
    "HUGETLB_* ASAN_OPTIONS LSAN_OPTIONS MSAN_OPTIONS TSAN_OPTIONS UBSAN_OPTIONS GOMAXPROCS GOGC "
    "GOMEMLIMIT GODEBUG PYTHONHASHSEED PYTHONMALLOC PYTHONOPTIMIZE PYTHONUNBUFFERED RUST_BACKTRACE "
    // Threads and numerical libraries
    "OMP_* GOMP_* KMP_* MKL_* MKLROOT OPENBLAS_* BLIS_* GOTO_NUM_THREADS NUMEXPR_NUM_THREADS "
    "NUMBA_NUM_THREADS JULIA_NUM_THREADS RAYON_NUM_THREADS TOKENIZERS_PARALLELISM HWLOC_* "
    // Accelerators
    "CUDA_HOME CUDA_PATH CUDA_ROOT CUDA_VERSION CUDA_VISIBLE_DEVICES CUDA_DEVICE_* CUDA_CACHE_* "
    "CUDA_LAUNCH_BLOCKING CUDA_MODULE_LOADING CUDA_MPS_* NVIDIA_VISIBLE_DEVICES NCCL_ALGO "
    "NCCL_PROTO NCCL_DEBUG* NCCL_IB_* NCCL_NET* NCCL_P2P_* NCCL_SHM_* NCCL_SOCKET_* ROCM_PATH "
    "HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES ZE_AFFINITY_MASK PYTORCH_CUDA_ALLOC_CONF "
    // MPI
    "MPI_HOME MPI_ROOT OMPI_COMM_WORLD_* OMPI_UNIVERSE_SIZE OMPI_MCA_btl* OMPI_MCA_coll* "
    "OMPI_MCA_hwloc_* OMPI_MCA_mpi_* OMPI_MCA_mtl* OMPI_MCA_osc* OMPI_MCA_pml* OMPI_MCA_rmaps_* "
    "PMI_RANK PMI_SIZE PMIX_NAMESPACE PMIX_RANK MPICH_* I_MPI_ROOT I_MPI_PIN* I_MPI_FABRICS "
    "I_MPI_DEBUG I_MPI_ADJUST_* UCX_TLS UCX_NET_DEVICES UCX_RNDV_* FI_PROVIDER "
    // Batch systems
    "SLURM_JOB_ID SLURM_JOBID SLURM_JOB_NAME SLURM_JOB_NODELIST SLURM_JOB_NUM_NODES "
    "SLURM_JOB_PARTITION SLURM_JOB_CPUS_PER_NODE SLURM_JOB_GPUS SLURM_JOB_QOS SLURM_ARRAY_* "
    "SLURM_CLUSTER_NAME SLURM_CPU_BIND* SLURM_CPUS_* SLURM_DISTRIBUTION SLURM_GPUS* SLURM_LOCALID "
    "SLURM_MEM_* SLURM_NNODES SLURM_NODEID SLURM_NODELIST SLURM_NPROCS SLURM_NTASKS* SLURM_PROCID "
    "SLURM_STEP_ID SLURM_STEP_NODELIST SLURM_STEP_NUM_* SLURM_SUBMIT_DIR SLURM_TASKS_PER_NODE "
    "SLURM_THREADS_PER_CORE PBS_JOBID PBS_NODEFILE PBS_QUEUE LSB_JOBID LSB_QUEUE";

bool is_listed(std::string_view name, std::string_view list) {
  return std::ranges::any_of(split(list, ' '), [&](std::string_view entry) {
    return entry.ends_with('*') ? name.starts_with(entry.substr(0, entry.size() - 1))
                                : name == entry;
  });
}

// A listed prefix does not vouch for a name such as MKL_LICENSE or MPICH_AUTH_KEY, whatever its
// value looks like.
bool is_harmless_variable(std::string_view name) {
  if (is_one_of(name, kHarmlessVariables)) return true;
  return is_listed(name, kHarmlessVariables) && !names_credential(name) &&
         !has_word(name, "license licence argv args command");
}

}  // namespace

std::string safe_value(std::string_view name, std::string_view value) {
  return is_harmless_variable(name) ? hide_credentials("", value) : std::string(kHidden);
}

Environment filter_environment(const char* const* entries, EnvironmentPolicy policy) {
  Environment kept;
  for (; *entries != nullptr; ++entries) {
    const std::string_view entry = *entries;
    const std::string_view name = entry.substr(0, entry.find('='));
    const std::string_view value = entry.substr(std::min(name.size() + 1, entry.size()));
    if (policy == EnvironmentPolicy::kAll) {
      kept.emplace(name, value);
    } else if (policy == EnvironmentPolicy::kSafe || is_listed(name, kChangeHowProgramsRun)) {
      kept.emplace(name, safe_value(name, value));
    }
  }
  return kept;
}

}  // namespace footfall
