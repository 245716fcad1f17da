export default { experimental: { cpus: 1 }, eslint: { ignoreDuringBuilds: true } };
