/* Aligned memory, on Windows and on POSIX systems. */
#define _DEFAULT_SOURCE
#include "platform.h"

#define CACHE_LINE 64

#ifdef _WIN32
#include <malloc.h>

void *irsa_allocate(size_t bytes) { return _aligned_malloc(bytes, CACHE_LINE); }
void irsa_release(void *memory) { _aligned_free(memory); }

#else
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE (2 << 20)

void *irsa_allocate(size_t bytes) {
    void *memory;
    if (posix_memalign(&memory, bytes < HUGE_PAGE ? CACHE_LINE : HUGE_PAGE, bytes)) return NULL;
#ifdef MADV_HUGEPAGE
    /* A large frame is read at random, and small pages would miss the TLB on most reads. */
    if (bytes >= HUGE_PAGE) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

void irsa_release(void *memory) { free(memory); }
#endif
