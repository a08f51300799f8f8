// What the software and a GPU say of themselves.
#include "compute/cuda/device.cuh"

#include <algorithm>
#include <cstdio>

#include "base/system/kernel_table.h"

#ifdef PLAIN
#define get_property cublasGetProperty
#else
#include <cublasLt.h>
#define get_property cublasLtGetProperty
#endif

void describe_software(gpu_software *software)
{
    *software = {};
    cudaDriverGetVersion(&software->driver);
    cudaRuntimeGetVersion(&software->runtime);
    int major = 0;
    int minor = 0;
    get_property(MAJOR_VERSION, &major);
    get_property(MINOR_VERSION, &minor);
    software->cublas = 1000 * major + 10 * minor;
    software->cublas_built = 1000 * CUBLAS_VER_MAJOR + 10 * CUBLAS_VER_MINOR;
}

// In the form that nvidia-smi prints.
static void spell_uuid(const cudaUUID_t &uuid, char *text)
{
    text += sprintf(text, "GPU");
    for (int i = 0; i < 16; i++) {
        bool dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        text += sprintf(text, "%s%02x", dash ? "-" : "", static_cast<unsigned char>(uuid.bytes[i]));
    }
}

// An integrated GPU shares the host's memory, and CUDA counts the page cache as used, though the
// kernel gives it up on demand.
cudaError_t gpu_free_bytes(int ordinal, size_t *free_bytes)
{
    size_t total_bytes = 0;
    int is_integrated = 0;
    cudaDeviceGetAttribute(&is_integrated, cudaDevAttrIntegrated, ordinal);
    const cudaError_t status = cudaMemGetInfo(free_bytes, &total_bytes);
    if (status == cudaSuccess && is_integrated)
        *free_bytes = std::min(total_bytes,
                               size_t(kernel_table_number("/proc/meminfo", "MemAvailable:")) << 10);
    return status;
}

void describe_gpu(int ordinal, gpu_report *report)
{
    *report = {};
    report->compute_mode = "unknown";
    cudaDeviceProp properties;
    int mode = cudaComputeModeDefault;
    if (cudaGetDeviceProperties(&properties, ordinal) != cudaSuccess ||
        cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, ordinal) != cudaSuccess)
        return;
    snprintf(report->name, sizeof report->name, "%.100s", properties.name);
    spell_uuid(properties.uuid, report->uuid);
    report->compute_mode = mode == cudaComputeModeDefault      ? "default"
                           : mode == cudaComputeModeProhibited ? "prohibited"
                                                               : "exclusive";
    report->major = properties.major;
    report->minor = properties.minor;
    report->megabytes = static_cast<int64_t>(properties.totalGlobalMem >> 20);
    size_t free_bytes = 0;
    if (cudaSetDevice(ordinal) == cudaSuccess &&
        gpu_free_bytes(ordinal, &free_bytes) == cudaSuccess)
        report->free_megabytes = static_cast<int64_t>(free_bytes >> 20);
    cudaGetLastError();
}

int gpu_capability(int ordinal)
{
    int major = 0;
    return cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal) == cudaSuccess
               ? major
               : INT32_MAX;
}
