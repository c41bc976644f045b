"""What the emulated device says of itself: an H100's limits, but with few SMs and little memory."""

from gpubook.models.occupancy import ARCHITECTURES, REGISTERS_PER_SM

NAME = "gpubook emulator"
SM = ARCHITECTURES["sm_90"]
# Programs size their grids by this number, so a small one keeps them affordable.
SMS = 4

# Each attribute, without "cudaDevAttr": its value, and its field of cudaDeviceProp. All others are 0.
ATTRIBUTES: dict[str, tuple[int, str]] = {
    "MultiProcessorCount": (SMS, "multiProcessorCount"),
    "WarpSize": (32, "warpSize"),
    "MaxThreadsPerBlock": (1024, "maxThreadsPerBlock"),
    "MaxBlockDimX": (1024, "maxThreadsDim[0]"),
    "MaxBlockDimY": (1024, "maxThreadsDim[1]"),
    "MaxBlockDimZ": (64, "maxThreadsDim[2]"),
    "MaxGridDimX": (2**31 - 1, "maxGridSize[0]"),
    "MaxGridDimY": (65535, "maxGridSize[1]"),
    "MaxGridDimZ": (65535, "maxGridSize[2]"),
    "MaxThreadsPerMultiProcessor": (32 * SM.warps, "maxThreadsPerMultiProcessor"),
    "MaxBlocksPerMultiprocessor": (SM.blocks, "maxBlocksPerMultiProcessor"),
    "MaxRegistersPerBlock": (REGISTERS_PER_SM, "regsPerBlock"),
    "MaxRegistersPerMultiprocessor": (REGISTERS_PER_SM, "regsPerMultiprocessor"),
    "MaxSharedMemoryPerBlock": (48 << 10, "sharedMemPerBlock"),
    "MaxSharedMemoryPerBlockOptin": (SM.shared_bytes_per_block, "sharedMemPerBlockOptin"),
    "MaxSharedMemoryPerMultiprocessor": (SM.shared_bytes, "sharedMemPerMultiprocessor"),
    "ReservedSharedMemoryPerBlock": (SM.reserved_bytes, "reservedSharedMemPerBlock"),
    "TotalConstantMemory": (64 << 10, "totalConstMem"),
    "L2CacheSize": (50 << 20, "l2CacheSize"),
    "MaxPersistingL2CacheSize": (32768000, "persistingL2CacheMaxSize"),
    "MaxAccessPolicyWindowSize": (134217728, "accessPolicyMaxWindowSize"),
    "GlobalMemoryBusWidth": (5120, "memoryBusWidth"),
    "ClockRate": (1980000, ""),
    "MemoryClockRate": (2619000, ""),
    "SingleToDoublePrecisionPerfRatio": (2, ""),
    "MaxPitch": (2**31 - 1, "memPitch"),
    "TextureAlignment": (512, "textureAlignment"),
    "TexturePitchAlignment": (32, "texturePitchAlignment"),
    "SurfaceAlignment": (512, "surfaceAlignment"),
    "MaxTexture1DWidth": (131072, "maxTexture1D"),
    "MaxTexture1DLinearWidth": (2**28, ""),
    "MaxTexture2DWidth": (131072, "maxTexture2D[0]"),
    "MaxTexture2DHeight": (65536, "maxTexture2D[1]"),
    "MaxTexture2DLinearWidth": (131072, "maxTexture2DLinear[0]"),
    "MaxTexture2DLinearHeight": (65000, "maxTexture2DLinear[1]"),
    "MaxTexture2DLinearPitch": (2097120, "maxTexture2DLinear[2]"),
    "MaxTexture3DWidth": (16384, "maxTexture3D[0]"),
    "MaxTexture3DHeight": (16384, "maxTexture3D[1]"),
    "MaxTexture3DDepth": (16384, "maxTexture3D[2]"),
    "MaxTextureCubemapWidth": (32768, "maxTextureCubemap"),
    "MaxTexture1DLayeredWidth": (32768, "maxTexture1DLayered[0]"),
    "MaxTexture1DLayeredLayers": (2048, "maxTexture1DLayered[1]"),
    "MaxTexture2DLayeredWidth": (32768, "maxTexture2DLayered[0]"),
    "MaxTexture2DLayeredHeight": (32768, "maxTexture2DLayered[1]"),
    "MaxTexture2DLayeredLayers": (2048, "maxTexture2DLayered[2]"),
    "MaxSurface1DWidth": (32768, "maxSurface1D"),
    "MaxSurface2DWidth": (131072, "maxSurface2D[0]"),
    "MaxSurface2DHeight": (65536, "maxSurface2D[1]"),
    "MaxSurface3DWidth": (16384, "maxSurface3D[0]"),
    "MaxSurface3DHeight": (16384, "maxSurface3D[1]"),
    "MaxSurface3DDepth": (16384, "maxSurface3D[2]"),
    "AsyncEngineCount": (3, "asyncEngineCount"),
    "GpuOverlap": (1, ""),
    "CanMapHostMemory": (1, "canMapHostMemory"),
    "CanUseHostPointerForRegisteredMem": (1, "canUseHostPointerForRegisteredMem"),
    "ComputePreemptionSupported": (1, "computePreemptionSupported"),
    "ConcurrentKernels": (1, "concurrentKernels"),
    "ConcurrentManagedAccess": (1, "concurrentManagedAccess"),
    "CooperativeLaunch": (1, "cooperativeLaunch"),
    "GlobalL1CacheSupported": (1, "globalL1CacheSupported"),
    "LocalL1CacheSupported": (1, "localL1CacheSupported"),
    "HostRegisterSupported": (1, "hostRegisterSupported"),
    "ManagedMemory": (1, "managedMemory"),
    "MemoryPoolsSupported": (1, "memoryPoolsSupported"),
    "StreamPrioritiesSupported": (1, "streamPrioritiesSupported"),
    "UnifiedAddressing": (1, "unifiedAddressing"),
}
# These follow from the architecture that the program was compiled for.
BY_ARCHITECTURE = {
    "ComputeCapabilityMajor": "major",
    "ComputeCapabilityMinor": "minor",
    "ClusterLaunch": "clusterLaunch",
}


def attribute(name: str, capability: int) -> int:
    chosen = dict(zip(BY_ARCHITECTURE, (*divmod(capability, 10), int(capability >= 90)), strict=True))
    return chosen.get(name, ATTRIBUTES.get(name, (0, ""))[0])
