repool_test(support repool_support)
