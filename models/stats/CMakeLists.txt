adrank_folder(PUBLIC adrank_core_model Eigen3::Eigen TBB::tbb PRIVATE Boost::headers hwy::hwy)
