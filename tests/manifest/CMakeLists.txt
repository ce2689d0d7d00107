repool_test(manifest repool_manifest Threads::Threads)
