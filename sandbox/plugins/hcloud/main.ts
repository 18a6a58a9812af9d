import { serve } from "../server";
import { hcloud } from "./provider";

serve(hcloud);
