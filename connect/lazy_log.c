/* SQLite's bm25() is the program's only user of libm, and loading that library slows every hook.
   This stands in for log() at link time, and loads the real one when it is first called. */
#include <dlfcn.h>
#include <math.h>

__attribute__((visibility("hidden"))) double log(double x) {
    void *libm = dlopen("libm.so.6", RTLD_LAZY);
    double (*real)(double) = libm ? (double (*)(double))dlsym(libm, "log") : 0;
    return real ? real(x) : NAN;
}
