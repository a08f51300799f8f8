/* Stands in for libcublasLt. Only the folder that it is loaded from matters. */
const int fake_cublas = 1;
