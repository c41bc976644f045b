format: jb-book
root: index
parts:
  - caption: In one hour
    chapters:
      - file: chapters/the-short-version
  - caption: Write a kernel
    chapters:
      - file: playground
      - file: back/your-work
  - caption: Part I. How a GPU works
    chapters:
      - file: chapters/00-start-here
      - file: chapters/01-paintballs-and-pixels
      - file: chapters/02-anatomy
      - file: chapters/03-simt
      - file: chapters/04-timing-a-kernel
      - file: chapters/05-hiding-latency
      - file: chapters/06-memory-hierarchy
      - file: chapters/07-tiling-and-the-roofline
      - file: chapters/08-the-graphics-pipeline
      - file: chapters/09-tensor-cores
      - file: chapters/10-why-decoding-is-memory-bound
      - file: chapters/11-beyond-one-chip
      - file: chapters/12-the-accelerator-zoo
      - file: chapters/13-three-questions
  - caption: Part II. Up to the roof
    chapters:
      - file: chapters/14-sums-and-softmax
      - file: chapters/15-matmul-on-the-lanes
      - file: chapters/16-matmul-on-tensor-cores
      - file: chapters/16b-hopper-matmul
      - file: chapters/17-attention
      - file: chapters/18-a-decoder
  - caption: Part III. Dissecting a GPU
    chapters:
      - file: chapters/19-finding-the-hardware
      - file: chapters/19b-inside-an-sm
      - file: chapters/20-dissecting-hopper
      - file: chapters/20b-hoppers-new-paths
  - caption: Part V. Real workloads
    chapters:
      - file: chapters/24-matmul-on-real-shapes
  - caption: Appendices
    chapters:
      - file: chapters/A-just-enough-c
      - file: chapters/B-a-whole-cuda-program
      - file: chapters/C-just-enough-transformer
  - caption: A course
    chapters:
      - file: back/teaching
      - file: back/record-your-gpu
      - file: assignments/1-indexing/handout
      - file: assignments/2-divergence/handout
      - file: assignments/3-layout/handout
      - file: assignments/4-stencil/handout
      - file: assignments/5-scan/handout
      - file: assignments/6-matmul/handout
      - file: assignments/7-gemv/handout
      - file: assignments/8-capstone/handout
  - caption: For reference
    chapters:
      - file: back/glossary
      - file: back/sheet
      - file: back/kernels
      - file: back/references
