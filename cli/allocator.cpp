/// `weft` takes its memory from jemalloc, on huge pages. A large fabric touches gigabytes in every
/// window, and on small pages each touch would miss the TLB as well as the cache.

extern "C" {
// NOLINTNEXTLINE(readability-identifier-naming): jemalloc looks for this name.
const char* malloc_conf = "thp:always,metadata_thp:auto";
}
