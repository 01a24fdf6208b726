from benchmarks.sweep.trials import main

raise SystemExit(main())
