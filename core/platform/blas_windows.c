/* OpenBLAS is a private DLL in the extension's directory, which Windows does not search. */
#include "core/platform/blas.h"

#ifdef _WIN32
#include <pthread.h>
#include <wchar.h>
#include <windows.h>

constexpr int MAX_PATH_LENGTH = 32768;
constexpr int MAX_SETTING_LENGTH = 64;

static const wchar_t FILE_NAME[] = L"ppfisher_openblas.dll",
                     THREAD_COUNT_VARIABLE[] = L"OPENBLAS_NUM_THREADS";

static HMODULE blas_module;

/* OpenBLAS reads the variable and starts its threads at load time, before its API can be called. */
static void load_single_threaded_blas(const wchar_t *path) {
  wchar_t previous_value[MAX_SETTING_LENGTH] = L"";
  GetEnvironmentVariableW(THREAD_COUNT_VARIABLE, previous_value, MAX_SETTING_LENGTH);
  SetEnvironmentVariableW(THREAD_COUNT_VARIABLE, L"1");
  blas_module = LoadLibraryExW(path, nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
  SetEnvironmentVariableW(THREAD_COUNT_VARIABLE, *previous_value ? previous_value : nullptr);
}

static void load_blas_from_extension_directory() {
  static wchar_t path[MAX_PATH_LENGTH + sizeof FILE_NAME];
  HMODULE extension_module = nullptr;
  if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                          FILE_NAME, &extension_module) ||
      !GetModuleFileNameW(extension_module, path, MAX_PATH_LENGTH))
    return;
  wcscpy(wcsrchr(path, L'\\') + 1, FILE_NAME);
  load_single_threaded_blas(path);
}

bool pp_initialize_blas() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_blas_from_extension_directory);
  return blas_module != nullptr;
}
#endif
