export { Queue, Worker } from "bullmq"
export { Redis } from "ioredis"
